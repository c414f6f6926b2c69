// Calls a server with plain gRPC: a top-k in one message, then an argsort that is too large for one.
package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "example/sortwire/v1"
)

const chunkBytes = 1 << 20

func topK(ctx context.Context, client pb.SortServiceClient, scores []int64, k uint64) ([]int64, []uint32, error) {
	response, err := client.TopK(ctx, &pb.TopKRequest{
		Keys:  []*pb.KeyColumn{{Data: &pb.Array{Int64S: scores}}},
		Limit: &pb.TopKRequest_K{K: k},
	})
	if err != nil {
		return nil, nil, err
	}
	return response.Result.Keys[0].Int64S, response.Result.Indices.Uint32S, nil
}

func sendKeys(stream pb.SortService_StreamSortClient, keys []int64) error {
	data := make([]byte, 0, 8*len(keys))
	for _, key := range keys {
		data = binary.LittleEndian.AppendUint64(data, uint64(key))
	}
	column := &pb.KeyColumn{Data: &pb.Array{StreamedBytes: uint64(len(data))}, Type: pb.KeyType_KEY_TYPE_I64}
	header := &pb.ArgsortRequest{Keys: []*pb.KeyColumn{column}}
	if err := stream.Send(&pb.StreamSortRequest{Part: &pb.StreamSortRequest_Argsort{Argsort: header}}); err != nil {
		return err
	}
	for start := 0; start < len(data); start += chunkBytes {
		chunk := &pb.Chunk{Array: pb.ArrayKind_ARRAY_KIND_KEYS, Data: data[start:min(start+chunkBytes, len(data))]}
		if err := stream.Send(&pb.StreamSortRequest{Part: &pb.StreamSortRequest_Chunk{Chunk: chunk}}); err != nil {
			return err
		}
	}
	return stream.CloseSend()
}

func receiveIndices(stream pb.SortService_StreamSortClient) ([]uint32, error) {
	// A chunk may end within an index, so the bytes are joined before they are decoded.
	var data []byte
	for {
		response, err := stream.Recv()
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, err
		}
		if chunk := response.GetChunk(); chunk.GetArray() == pb.ArrayKind_ARRAY_KIND_INDICES {
			data = append(data, chunk.Data...)
		}
	}
	indices := make([]uint32, len(data)/4)
	for i := range indices {
		indices[i] = binary.LittleEndian.Uint32(data[4*i:])
	}
	return indices, nil
}

func argsort(ctx context.Context, client pb.SortServiceClient, keys []int64) ([]uint32, error) {
	stream, err := client.StreamSort(ctx)
	if err != nil {
		return nil, err
	}
	// If the server refuses the job, Send returns only io.EOF. The reason comes from Recv.
	if err := sendKeys(stream, keys); err != nil && err != io.EOF {
		return nil, err
	}
	return receiveIndices(stream)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run . HOST:PORT")
	}
	connection, err := grpc.NewClient(os.Args[1], grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	defer connection.Close()
	client := pb.NewSortServiceClient(connection)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	best, positions, err := topK(ctx, client, []int64{31, 92, 55, 40, 77}, 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("top 3: %v at %v\n", best, positions)

	keys := make([]int64, 2_000_000)
	for i := range keys {
		keys[i] = int64(i) * 7919 % 1_000_003
	}
	order, err := argsort(ctx, client, keys)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("argsort: %d indices, first %v, last %v\n", len(order), order[:3], order[len(order)-3:])
}
