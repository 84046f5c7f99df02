providers:
  kubernetes: builtin
