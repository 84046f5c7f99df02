# Run `cairn install`, then `cairn up`.
name: quickstart-python
description: The quickstart stack in Python.
runtime:
  name: python
  options: {virtualenv: venv}

config:
  greeting: Hello
  page: out/hello.txt
