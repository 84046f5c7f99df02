# A hook runs on every sync, so the statement must be safe to repeat.
apiVersion: batch/v1
kind: Job
metadata:
  name: migration
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/sync-wave: "1"
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: psql
          image: postgres:17
          command:
            - sh
            - -c
            - psql "$DATABASE_URL" --command 'create table if not exists orders (id serial primary key)'
          envFrom:
            - secretRef:
                name: database
