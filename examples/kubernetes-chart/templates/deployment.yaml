apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
        - name: redis
          image: {{ .Values.image }}
          args: [/settings/redis.conf]
          volumeMounts:
            - {name: settings, mountPath: /settings}
      volumes:
        - name: settings
          configMap:
            name: {{ .Release.Name }}
