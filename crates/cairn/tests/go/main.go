// Serves one of Pulumi's conformance providers, chosen by the name that the binary runs under.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/pkg/v3/resource/plugin"
	"github.com/pulumi/pulumi/pkg/v3/testing/pulumi-test-language/providers"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
)

var byName = map[string]plugin.Provider{
	"asset-archive": &providers.AssetArchiveProvider{},
	"component":     &providers.ComponentProvider{},
	"config":        &providers.ConfigProvider{},
	"large":         &providers.LargeProvider{},
	"parameterized": &providers.ParameterizedProvider{},
	"secret":        &providers.SecretProvider{},
	"simple":        &providers.SimpleProvider{},
	"simple-invoke": &providers.SimpleInvokeProvider{},
}

func main() {
	provider, known := byName[strings.TrimPrefix(filepath.Base(os.Args[0]), "pulumi-resource-")]
	if !known {
		for name := range byName {
			fmt.Println(name)
		}
		return
	}
	server, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{
		Init: func(server *grpc.Server) error {
			pulumirpc.RegisterResourceProviderServer(server, plugin.NewProviderServer(provider))
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.Port)
	if err := <-server.Done; err != nil {
		log.Fatal(err)
	}
}
