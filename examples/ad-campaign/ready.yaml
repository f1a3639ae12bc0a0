# With these inputs, the workflow needs no model and no reviewer.
skip_review: true
ready_copy:
  headline: Slow brewed for fast mornings.
  body: Eighteen hours in cold water. Smooth, never bitter, and ready before you are.
  cta: Get your first pack
  offer: 20% off
