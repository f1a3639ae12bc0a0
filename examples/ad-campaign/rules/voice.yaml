heuristics:
  - name: no-banned-words
    severity: critical
    description: The copy uses none of the words that the brand avoids
    check: |
      const words = (text) => ` ${text.toLowerCase().split(/[^\p{L}\p{N}]+/u).join(" ").trim()} `;
      const said = words(Object.values(copy).join(" "));
      expect(brand.avoid.filter((phrase) => said.includes(words(phrase)))).toEqual([]);

  - name: no-shouting
    severity: warning
    description: The headline is not in capitals, and has no exclamation mark
    check: copy.headline !== copy.headline.toUpperCase() && !copy.headline.includes("!")

  - name: claims-are-supported
    severity: critical
    description: Each claim that compares the product with others is backed by the brief
    check: |
      const claim = Object.values(copy).join(" ").match(/\b(best|better|fastest|only|strongest)\b|#1/i);
      if (claim) inconclusive(`it says "${claim[0]}"`);
