// Drives franz-go.

package clients

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

type franz struct{}

func (franz) connect(t *testing.T, options ...kgo.Opt) *kgo.Client {
	common := []kgo.Opt{kgo.SeedBrokers(bootstrap), kgo.MetadataMinAge(20 * time.Millisecond)}
	connection, err := kgo.NewClient(append(common, options...)...)
	require.NoError(t, err)
	t.Cleanup(connection.Close)
	return connection
}

func (franz) codecs() []codec {
	return []codec{none, gzip, snappy, lz4, zstd}
}

func (f franz) createTopic(t *testing.T, partitions int32) string {
	topic := uniqueName()
	_, err := kadm.NewClient(f.connect(t)).CreateTopic(t.Context(), partitions, -1, nil, topic)
	require.NoError(t, err)
	return topic
}

func (f franz) produce(t *testing.T, topic string, compression codec, records []record) {
	codecs := []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	}
	producer := f.connect(t,
		kgo.AllowAutoTopicCreation(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(codecs[compression]),
	)
	var sent []*kgo.Record
	for _, r := range records {
		next := &kgo.Record{Topic: topic, Key: r.key, Value: r.value, Timestamp: time.UnixMilli(r.timestampMs)}
		for _, h := range r.headers {
			next.Headers = append(next.Headers, kgo.RecordHeader{Key: h.key, Value: []byte(h.value)})
		}
		sent = append(sent, next)
	}
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	require.NoError(t, producer.ProduceSync(ctx, sent...).FirstErr())
	for i, r := range records {
		require.Equal(t, r.offset, sent[i].Offset)
	}
}

func (f franz) join(t *testing.T, topic, group string) *member {
	m := newMember()
	consumer := f.connect(t,
		kgo.ConsumeTopics(topic),
		kgo.ConsumerGroup(group),
		kgo.DisableAutoCommit(),
		kgo.HeartbeatInterval(100*time.Millisecond),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, p map[string][]int32) { m.assign(p[topic]) }),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, p map[string][]int32) { m.revoke(p[topic]) }),
	)
	ctx, stop := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	polling.Go(func() {
		for fetches := consumer.PollFetches(ctx); ctx.Err() == nil; fetches = consumer.PollFetches(ctx) {
			assert.NoError(t, fetches.Err())
			for _, r := range fetches.Records() {
				got := record{offset: r.Offset, timestampMs: r.Timestamp.UnixMilli(), key: r.Key, value: r.Value}
				for _, h := range r.Headers {
					got.headers = append(got.headers, header{h.Key, string(h.Value)})
				}
				m.records <- got
			}
		}
	})
	m.leave = sync.OnceFunc(func() {
		stop()
		polling.Wait()
		assert.NoError(t, consumer.CommitUncommittedOffsets(context.Background()))
		assert.NoError(t, consumer.LeaveGroupContext(context.Background()))
	})
	t.Cleanup(m.leave)
	return m
}

// storedCodecs gives, for each of a topic's first records, the codec of the batch that the broker holds it in.
func storedCodecs(t *testing.T, topic string, count int) []codec {
	consumer := franz{}.connect(t, kgo.ConsumeTopics(topic))
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	var codecs []codec
	for len(codecs) < count {
		fetches := consumer.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { codecs = append(codecs, codec(r.Attrs.CompressionType())) })
	}
	return codecs
}
