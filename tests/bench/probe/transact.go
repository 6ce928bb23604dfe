package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const transactFor = 5 * time.Second

// transact commits transactions of two records, one after another.
func transact(ctx context.Context, address string) error {
	client, err := newClient(address, kgo.TransactionalID("probe"), kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	// The first one also connects, and gets a producer id.
	if err := commitOne(ctx, client); err != nil {
		return err
	}
	fmt.Println("began")
	count := 0
	for started := time.Now(); time.Since(started) < transactFor; count++ {
		if err := commitOne(ctx, client); err != nil {
			return err
		}
	}
	fmt.Println("committed", count)
	return nil
}

func commitOne(ctx context.Context, client *kgo.Client) error {
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	value := make([]byte, 100)
	if err := client.ProduceSync(ctx, kgo.SliceRecord(value), kgo.SliceRecord(value)).FirstErr(); err != nil {
		return err
	}
	return client.EndTransaction(ctx, kgo.TryCommit)
}
