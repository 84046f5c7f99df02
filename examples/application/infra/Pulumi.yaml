name: shop-database
description: A PostgreSQL database and the role that owns it.
runtime: yaml

config:
  postgresql:host: {}
  postgresql:port: {}

resources:
  password:
    type: cairn:local:Password
    properties:
      length: 24

  owner:
    type: postgresql:Role
    properties:
      name: shop
      login: true
      password: ${password.result}

  database:
    type: postgresql:Database
    properties:
      name: shop
      owner: ${owner.name}

outputs:
  # It holds the password, so it is secret and can go to a Secret but not to a ConfigMap.
  url: postgresql://${owner.name}:${password.result}@${postgresql:host}:${postgresql:port}/${database.name}
