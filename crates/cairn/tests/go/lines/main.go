// A program whose errors must name the lines that end in a comment.
package main

import (
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

const thing = "test:index/thing:Thing"

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var made, found pulumi.CustomResourceState
		var echoed map[string]any
		inputs := pulumi.Map{"size": pulumi.Int(config.RequireInt(ctx, "size"))}

		declared := ctx.RegisterResource(thing, "a", inputs, &made) // declares

		read := ctx.ReadResource(thing, "found", pulumi.ID("existing"), nil, &found) // reads

		called := ctx.Invoke("test:index/echo:echo", nil, &echoed) // calls

		return errors.Join(declared, read, called)
	})
}
