- name: short
  check: title.length < 20
