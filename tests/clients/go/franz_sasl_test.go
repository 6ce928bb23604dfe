// franz-go over SASL_SSL, against the broker named by SECURED_SERVERS.

package clients

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func mechanisms(password string) []sasl.Mechanism {
	salted := scram.Auth{User: "alice", Pass: password}
	return []sasl.Mechanism{
		plain.Auth{User: "alice", Pass: password}.AsMechanism(), salted.AsSha256Mechanism(), salted.AsSha512Mechanism(),
	}
}

func connectSecurely(t *testing.T, mechanism sasl.Mechanism, options ...kgo.Opt) *kgo.Client {
	authority, err := os.ReadFile(os.Getenv("CA_FILE"))
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(authority))
	return franz{}.connect(t, append(options,
		kgo.SeedBrokers(os.Getenv("SECURED_SERVERS")), kgo.DialTLSConfig(&tls.Config{RootCAs: roots}), kgo.SASL(mechanism),
	)...)
}

func TestFranzOverSaslSsl(t *testing.T) {
	for i, mechanism := range mechanisms("wonder:land") {
		t.Run(mechanism.Name(), func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			topic := uniqueName()
			producer := connectSecurely(t, mechanism, kgo.AllowAutoTopicCreation(), kgo.DefaultProduceTopic(topic))
			require.NoError(t, producer.ProduceSync(ctx, kgo.StringRecord("hello")).FirstErr())
			fetches := connectSecurely(t, mechanism, kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic)).PollFetches(ctx)
			require.NoError(t, fetches.Err())
			require.Equal(t, "hello", string(fetches.Records()[0].Value))

			require.ErrorIs(t, connectSecurely(t, mechanisms("guess")[i]).Ping(ctx), kerr.SaslAuthenticationFailed)
		})
	}
}
