providers:
  postgresql:
    terraform: cyrilgdn/postgresql
