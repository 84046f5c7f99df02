name: quickstart-python
description: The quickstart stack in Python.
runtime: python

config:
  greeting: Hello
  page: out/hello.txt
