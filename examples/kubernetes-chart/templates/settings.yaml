apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  redis.conf: maxmemory {{ .Values.memory }}
