# Wave 0 creates a database on a PostgreSQL server, wave 1 migrates it, and wave 2 starts the shop.
# Name below a server that both this machine and the cluster reach, then run:
#
#   export PGPASSWORD=... PULUMI_CONFIG_PASSPHRASE=...
#   cairn app sync examples/application --app shop --namespace shop --sync-option CreateNamespace=true
#
# `cairn app delete shop` keeps the database. To drop that too:
#
#   cairn destroy --cwd examples/application/infra --stack production
apiVersion: cairn.dev/v1alpha1
kind: Stack
metadata:
  name: database
  annotations:
    argocd.argoproj.io/sync-wave: "0"
spec:
  path: infra
  stack: production
  config:
    postgresql:host: 127.0.0.1
    postgresql:port: "5432"
    postgresql:username: admin
    postgresql:sslmode: require
  outputs:
    - secret: database
      keys:
        DATABASE_URL: url
