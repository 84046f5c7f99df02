image: redis:8-alpine
memory: 64mb
