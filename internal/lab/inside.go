package lab

import "github.com/vishvananda/netns"

// Enter runs act in the network of a switch or a NIC (server/port). Sockets made there stay there.
// It works only in a process that Command has started.
func Enter(target string, act func() error) error {
	namespace, err := netns.GetFromPath(namespaceFile(target))
	if err != nil {
		return err
	}
	defer namespace.Close()
	return inNamespace(func() error { return netns.Set(namespace) }, act)
}
