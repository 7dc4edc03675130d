// Evaluate, Compare and Split on tables sent inline.
// Usage: ./run HOST:PORT
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "recgauge/v1"
)

func texts(name string, values ...string) *pb.Column {
	return &pb.Column{Name: name, Texts: values}
}

func table(columns ...*pb.Column) *pb.Table {
	return &pb.Table{Columns: columns}
}

// An undefined number is nil. Its getter would turn that into 0.
func number(value *float64) any {
	if value == nil {
		return "undefined"
	}
	return *value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("Give the server's address, as HOST:PORT.")
	}
	// From grpc-go 1.63 on, this is grpc.NewClient with insecure.NewCredentials().
	connection, err := grpc.Dial(os.Args[1], grpc.WithInsecure())
	check(err)
	defer connection.Close()
	client := pb.NewEvaluationServiceClient(connection)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	test := table(texts("user", "u1", "u2", "u3", "u4"), texts("item", "a", "b", "c", "a"))
	// Without a rank or a score, the order of the rows is the ranking.
	users := texts("user", "u1", "u1", "u2", "u2", "u3", "u3", "u4", "u4")
	oldLists := table(users, texts("item", "b", "a", "a", "b", "a", "b", "b", "c"))
	newLists := table(users, texts("item", "a", "b", "b", "c", "a", "c", "b", "c"))

	evaluation, err := client.Evaluate(ctx, &pb.EvaluateRequest{
		Test:            test,
		Recommendations: newLists,
		Metrics:         []string{"ndcg@2", "recall@2"},
	})
	check(err)
	for _, result := range evaluation.Results {
		e := result.Estimate
		fmt.Println("evaluate", result.Metric, number(e.Value), number(e.Low), number(e.High), result.Counts.Users)
	}

	comparison, err := client.Compare(ctx, &pb.CompareRequest{
		Metrics: []string{"ndcg@2"},
		Design: &pb.CompareRequest_Offline{Offline: &pb.OfflineComparison{
			Test: test,
			Systems: []*pb.SystemOutput{
				{Name: "old", Recommendations: oldLists},
				{Name: "new", Recommendations: newLists},
			},
		}},
	})
	check(err)
	for _, d := range comparison.Differences {
		e := d.Estimate
		fmt.Println("compare", d.Metric, number(e.Value), number(e.Low), number(e.High), number(d.PValue), d.Verdict)
	}

	split, err := client.Split(ctx, &pb.SplitRequest{
		Interactions: table(
			texts("user", "u1", "u1", "u1", "u2", "u2", "u2"),
			texts("item", "a", "b", "c", "a", "b", "c"),
			&pb.Column{Name: "timestamp", Integers: []int64{30, 10, 20, 40, 60, 50}},
		),
		Strategy: "leave_last",
		N:        proto.Int32(1),
	})
	check(err)
	// Past a size, RowNumbers holds an UploadId for Download in place of columns.
	fmt.Println("split train", split.Folds[0].Train.RowNumbers.Columns[0].Integers)
	fmt.Println("split test", split.Folds[0].Test.RowNumbers.Columns[0].Integers)
}
