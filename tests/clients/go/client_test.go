// Package clients tests the broker named by BOOTSTRAP_SERVERS through franz-go and sarama.
package clients

import (
	"bytes"
	"crypto/rand"
	"log"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const timeout = 30 * time.Second

var bootstrap = os.Getenv("BOOTSTRAP_SERVERS")

func TestMain(m *testing.M) {
	if bootstrap == "" {
		log.Fatal("BOOTSTRAP_SERVERS must name the broker")
	}
	m.Run()
}

// A codec is the number that stands in a batch's attributes.
type codec uint8

const (
	none codec = iota
	gzip
	snappy
	lz4
	zstd
)

func (c codec) String() string {
	return [...]string{"none", "gzip", "snappy", "lz4", "zstd"}[c]
}

// A client is one library at one configuration. What it opens is closed when the test ends.
type client interface {
	codecs() []codec
	createTopic(t *testing.T, partitions int32) string
	// produce writes to partition 0, and checks that each record is acknowledged at its offset.
	produce(t *testing.T, topic string, compression codec, records []record)
	join(t *testing.T, topic, group string) *member
}

type header struct {
	key, value string
}

type record struct {
	offset, timestampMs int64
	key, value          []byte
	headers             []header
}

// sample makes large, repetitive records, since franz-go does not compress a batch that would not shrink.
func sample(firstOffset int64) []record {
	text := bytes.Repeat([]byte("klamm "), 200)
	records := []record{
		{key: []byte("key"), value: text, headers: []header{{"trace", "\x00\xff"}, {"trace", "again"}, {"empty", ""}}},
		{key: nil, value: text},
		{key: text, value: nil},
		{key: text, value: []byte{}},
		{key: []byte{}, value: bytes.Repeat([]byte{0xff, 0, 0xc3}, 30_000)},
	}
	nowMs := time.Now().UnixMilli()
	for i := range records {
		records[i].offset = firstOffset + int64(i)
		records[i].timestampMs = nowMs - int64(i) // Timestamps need not rise.
	}
	return records
}

// A member is a group consumer that runs in the background.
type member struct {
	records chan record
	// leave commits what was read, and leaves the group. It may be called again.
	leave func()

	mutex    sync.Mutex
	assigned []int32
}

func newMember() *member {
	return &member{records: make(chan record, 100)}
}

func (m *member) assign(partitions []int32) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.assigned = append(m.assigned, partitions...)
}

func (m *member) revoke(partitions []int32) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.assigned = slices.DeleteFunc(m.assigned, func(p int32) bool { return slices.Contains(partitions, p) })
}

func (m *member) partitions() []int32 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.assigned)
}

func (m *member) expect(t *testing.T, records []record) {
	t.Helper()
	for _, want := range records {
		select {
		case got := <-m.records:
			require.Equal(t, want, got)
		case <-time.After(timeout):
			t.Fatalf("offset %d did not arrive", want.offset)
		}
	}
}

func uniqueName() string {
	return "go-" + rand.Text()
}

func waitUntil(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, timeout, 20*time.Millisecond)
}
