name: quickstart
description: A file, a password and a command, on this machine.
runtime: yaml

config:
  greeting: Hello
  page: out/hello.txt

resources:
  password:
    type: cairn:local:Password
    properties:
      length: 20

  hello:
    type: cairn:local:File
    properties:
      path: ${page}
      content: ${greeting} from ${pulumi.stack}

  # The password is secret, so this content is too: masked on screen and encrypted in state.
  credentials:
    type: cairn:local:File
    properties:
      path: out/credentials.env
      content: PASSWORD=${password.result}

  words:
    type: cairn:local:Command
    properties:
      create: set -- $TEXT; echo $#
      environment:
        TEXT: ${hello.content}

outputs:
  page: ${hello.path}
  words: ${words.stdout}
  password: ${password.result}
