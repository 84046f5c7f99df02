import pulumi
import pulumi_cairn as cairn

greeting = pulumi.Config().get("greeting") or "Hello"
password = cairn.local.Password("password", length=24)
settings = cairn.local.File(
    "settings",
    path="out/settings.txt",
    content=password.result.apply(lambda it: f"{greeting}, {it}\n"),
)
pulumi.export("path", settings.path)
