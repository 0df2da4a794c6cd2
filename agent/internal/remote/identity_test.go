package remote

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"testing"
	"testing/fstest"
)

func archiveOf(files fstest.MapFS) []byte {
	var archive bytes.Buffer
	packed := gzip.NewWriter(&archive)
	writer := tar.NewWriter(packed)
	_, _, _ = writer.AddFS(files), writer.Close(), packed.Close()
	return archive.Bytes()
}

func TestUnpackTakesOnlyItsOwnFilesWithinTheLimit(t *testing.T) {
	files, err := unpackCertificates(base64.StdEncoding.EncodeToString(archiveOf(fstest.MapFS{"a/cert.pem": {Data: []byte("x")}, "dev-id": {}})))
	if err != nil || len(files) != 1 || string(files["cert.pem"]) != "x" {
		t.Errorf("got %q, %v", files, err)
	}
	if _, err := unpackCertificates(base64.StdEncoding.EncodeToString(archiveOf(fstest.MapFS{"cas.pem": {Data: make([]byte, 2*maxArchive)}}))); err == nil {
		t.Error("an archive past the limit was accepted")
	}
}

func FuzzUnpackCertificates(f *testing.F) {
	f.Add(archiveOf(fstest.MapFS{"key.pem": {Data: []byte("x")}}))
	f.Fuzz(func(t *testing.T, archive []byte) {
		if files, err := unpackCertificates(base64.StdEncoding.EncodeToString(archive)); (err == nil) != (len(files) > 0) || len(files) > 3 {
			t.Errorf("got %d files and %v", len(files), err)
		}
	})
}
