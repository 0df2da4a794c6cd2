package containers

import (
	"bytes"
	"testing"

	"golang.org/x/sys/unix"
)

func routeFrame(table byte) []byte {
	frame := make([]byte, fpmHeaderSize+28)
	copy(frame, []byte{1, 1, 0, 32, 28, 0, 0, 0, unix.RTM_NEWROUTE})
	frame[fpmHeaderSize+tableOffset] = table
	return frame
}

func TestTheRelayNamesTheDefaultVRFAsSONiCDoes(t *testing.T) {
	var relayed bytes.Buffer
	copyFrames(&relayed, bytes.NewReader(append(routeFrame(unix.RT_TABLE_MAIN), routeFrame(7)...)))
	if wanted := append(routeFrame(0), routeFrame(7)...); !bytes.Equal(relayed.Bytes(), wanted) {
		t.Errorf("relayed %v, wanted %v", relayed.Bytes(), wanted)
	}
}

func FuzzRelay(f *testing.F) {
	f.Add(routeFrame(unix.RT_TABLE_MAIN))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var relayed bytes.Buffer
		copyFrames(&relayed, bytes.NewReader(stream))
		if relayed.Len() > len(stream) {
			t.Errorf("%d bytes became %d", len(stream), relayed.Len())
		}
	})
}
