import pulumi
from local import Command, File, Password

config = pulumi.Config()

password = Password("password", length=20)

hello = File(
    "hello",
    path=config.require("page"),
    content=f"{config.require('greeting')} from {pulumi.get_stack()}",
)

# The password is secret, so this content is too: masked on screen and encrypted in state.
File(
    "credentials",
    path="out/credentials.env",
    content=pulumi.Output.concat("PASSWORD=", password.result),
)

words = Command("words", create="set -- $TEXT; echo $#", environment={"TEXT": hello.content})

pulumi.export("page", hello.path)
pulumi.export("words", words.stdout)
pulumi.export("password", password.result)
