package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "crypto/sha256" // go-digest needs it linked in
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"testing/fstest"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

var schema = specs.Versioned{SchemaVersion: 2}

// layout is an OCI image layout in memory. It keeps its errors for the end.
type layout struct {
	files fstest.MapFS
	err   error
}

type document interface {
	oci.Image | oci.Manifest | oci.Index | oci.ImageLayout
}

// pack returns an archive of one image, which has a variant for each program.
func pack(version string, programs []program) ([]byte, error) {
	l := &layout{files: fstest.MapFS{}}
	variants := oci.Index{Versioned: schema, MediaType: oci.MediaTypeImageIndex}
	for _, p := range programs {
		variants.Manifests = append(variants.Manifests, l.addVariant(version, p))
	}
	image := l.addBlob(oci.MediaTypeImageIndex, encode(l, variants))
	image.Annotations = map[string]string{oci.AnnotationRefName: version}
	l.add(oci.ImageIndexFile, encode(l, oci.Index{Versioned: schema, MediaType: oci.MediaTypeImageIndex, Manifests: []oci.Descriptor{image}}))
	l.add(oci.ImageLayoutFile, encode(l, oci.ImageLayout{Version: oci.ImageLayoutVersion}))
	archive := l.tar(l.files)
	return archive, l.err
}

func (l *layout) addVariant(version string, p program) oci.Descriptor {
	platform, layer := oci.Platform{OS: "linux", Architecture: p.architecture}, l.tar(rootFS(p))
	config := oci.Image{
		Platform: platform,
		RootFS:   oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer)}},
		Config: oci.ImageConfig{
			Entrypoint: []string{entrypoint},
			Env:        []string{"PATH=" + path.Dir(entrypoint)},
			Labels:     map[string]string{oci.AnnotationTitle: "kinspan", oci.AnnotationVersion: version, oci.AnnotationLicenses: "Apache-2.0"},
		},
	}
	variant := l.addBlob(oci.MediaTypeImageManifest, encode(l, oci.Manifest{
		Versioned: schema, MediaType: oci.MediaTypeImageManifest,
		Config: l.addBlob(oci.MediaTypeImageConfig, encode(l, config)),
		Layers: []oci.Descriptor{l.addBlob(oci.MediaTypeImageLayerGzip, l.gzip(layer))},
	}))
	variant.Platform = &platform
	return variant
}

func (l *layout) add(name string, content []byte) {
	l.files[name] = &fstest.MapFile{Data: content, Mode: 0o644}
}

func (l *layout) addBlob(mediaType string, content []byte) oci.Descriptor {
	sum := digest.FromBytes(content)
	l.add(path.Join(oci.ImageBlobsDir, sum.Algorithm().String(), sum.Encoded()), content)
	return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: int64(len(content))}
}

func encode[D document](l *layout, d D) []byte {
	content, err := json.Marshal(d)
	l.err = errors.Join(l.err, err)
	return content
}

func (l *layout) tar(files fstest.MapFS) []byte {
	// A folder that is only implied would be read-only, and could not be unpacked without root.
	for name := range files {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			files[folder] = &fstest.MapFile{Mode: fs.ModeDir | 0o755}
		}
	}
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	l.err = errors.Join(l.err, w.AddFS(files), w.Close())
	return out.Bytes()
}

func (l *layout) gzip(content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(content)
	l.err = errors.Join(l.err, err, w.Close())
	return out.Bytes()
}
