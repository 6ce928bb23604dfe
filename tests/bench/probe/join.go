package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The topic must have this many.
const partitions = 4

// join times two members of a new KIP-848 group. The second starts once the first holds every partition.
func join(ctx context.Context, address string) error {
	group := rand.Text()
	for earlier, name := range []string{"first", "second"} {
		started := time.Now()
		client, err := awaitShare(ctx, address, group, partitions/(earlier+1))
		if err != nil {
			return err
		}
		took := time.Since(started)
		defer client.Close()
		if err := checkProtocol(ctx, client, group); err != nil {
			return err
		}
		fmt.Println(name, took.Nanoseconds())
	}
	return nil
}

func awaitShare(ctx context.Context, address, group string, missing int) (*kgo.Client, error) {
	whole := make(chan struct{})
	report := sync.OnceFunc(func() { close(whole) })
	client, err := newClient(address, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.ServerSideBalancer(),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, added map[string][]int32) {
			if missing -= len(added[topic]); missing <= 0 {
				report()
			}
		}))
	if err != nil {
		return nil, err
	}
	select {
	case <-whole:
		return client, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// checkProtocol is needed since franz-go falls back on the classic protocol without a word.
func checkProtocol(ctx context.Context, client *kgo.Client, group string) error {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = []string{group}
	response, err := request.RequestWith(ctx, client)
	if err == nil && (len(response.Groups) != 1 || len(response.Groups[0].Members) == 0) {
		return fmt.Errorf("not a consumer-protocol group: %+v", response.Groups)
	}
	return err
}
