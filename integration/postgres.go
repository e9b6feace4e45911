package integration

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	wmsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"

	"github.com/codex-terra/terra/ledger"
	"github.com/codex-terra/terra/worker"
)

// sharedQueue lets many subscriptions work on one table. Watermill's own query
// waits for the row that another holds, so a whole fleet would run one job at a
// time.
type sharedQueue struct{ wmsql.PostgreSQLQueueSchema }

func (q sharedQueue) SelectQuery(params wmsql.SelectQueryParams) (wmsql.Query, error) {
	query, err := q.PostgreSQLQueueSchema.SelectQuery(params)
	query.Query += " SKIP LOCKED"
	return query, err
}

func (sharedQueue) SubscribeIsolationLevel() sql.IsolationLevel { return sql.LevelReadCommitted }

// dialPostgres keeps each topic in a table. A job is held by a lock on its row for
// as long as its worker is connected, so there is no ack deadline.
func dialPostgres(ctx context.Context, url string) (*Broker, error) {
	db, err := sql.Open("pgx", url)
	if err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	// Watermill's default schema will not do for any topic: it hides new messages
	// while an older transaction is open, and each running job has one.
	queue := sharedQueue{wmsql.PostgreSQLQueueSchema{SubscribeBatchSize: 1}}
	conn := wmsql.BeginnerFromStdSQL(db)
	publisher, publisherErr := wmsql.NewPublisher(conn, wmsql.PublisherConfig{SchemaAdapter: queue}, nil)
	jobs, jobsErr := wmsql.NewSubscriber(conn, wmsql.SubscriberConfig{
		SchemaAdapter: queue, OffsetsAdapter: wmsql.PostgreSQLQueueOffsetsAdapter{DeleteOnAck: true},
		AckDeadline: new(time.Duration(0)), PollInterval: 200 * time.Millisecond,
	}, nil)
	if err := errors.Join(publisherErr, jobsErr, createTables(ctx, db, queue)); err != nil {
		return nil, fmt.Errorf("set up PostgreSQL: %w", errors.Join(err, db.Close()))
	}
	return &Broker{Publisher: publisher, Jobs: jobs, close: func() {
		_ = jobs.Close() // always nil
		_ = db.Close()
	}}, nil
}

// createTables takes a lock, because two processes that create one table at once
// fail in spite of IF NOT EXISTS.
func createTables(ctx context.Context, db *sql.DB, queue sharedQueue) error {
	script := fmt.Sprintf("SELECT pg_advisory_xact_lock(%d);", wmsql.DefaultSchemaInitializationLock("watermill"))
	for _, topic := range []string{worker.JobTopic, worker.MarkerTopic, ledger.Topic, worker.ResultTopic} {
		queries, err := queue.SchemaInitializingQueries(wmsql.SchemaInitializingQueriesParams{Topic: topic})
		if err != nil {
			return err
		}
		for _, query := range queries {
			script += query.Query
		}
	}
	_, err := db.ExecContext(ctx, script) // one script is one transaction
	return err
}
