package integration

import (
	"errors"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// StartBroker starts a NATS server on loopback that keeps its streams in dir. Port
// may be [server.RANDOM_PORT]. The caller must shut the server down.
func StartBroker(dir string, port int) (*server.Server, error) {
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: port, JetStream: true, StoreDir: dir, NoSigs: true})
	if err != nil {
		return nil, err
	}
	s.Start()
	if !s.ReadyForConnections(30 * time.Second) {
		s.Shutdown()
		return nil, errors.New("the NATS server did not start")
	}
	return s, nil
}
