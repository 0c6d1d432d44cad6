base: lua51
globals:
  vim:
    any: true
