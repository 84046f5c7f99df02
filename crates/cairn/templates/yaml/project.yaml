name: "PROJECT_NAME"
runtime: yaml

config:
  greeting:
    type: string
    default: Hello

resources:
  password:
    type: cairn:local:Password
    properties:
      length: 24
  settings:
    type: cairn:local:File
    properties:
      path: out/settings.txt
      content: |
        ${greeting}, ${password.result}

outputs:
  path: ${settings.path}
