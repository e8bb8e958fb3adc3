package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/rest"
)

func ExampleAdmin_Publish() {
	admin, err := client.NewAdmin(startExampleServer())
	if err != nil {
		log.Fatal(err)
	}
	event := rest.EventInput{
		WorkspaceID:    "acme",
		Type:           "contact.created",
		Data:           json.RawMessage(`{"id":"con_1","name":"Example"}`),
		IdempotencyKey: "con_1-created",
	}
	for range 2 {
		receipt, err := admin.Publish(context.Background(), event)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("duplicate:", receipt.Duplicate)
	}
	// Output:
	// duplicate: false
	// duplicate: true
}

func ExampleAdmin_Members() {
	admin, err := client.NewAdmin(startExampleServer())
	if err != nil {
		log.Fatal(err)
	}
	for member, err := range admin.Members(context.Background(), "acme") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(member.ID, member.Scopes)
	}
	// Output: mem_7 [*]
}

func ExampleCustomer_Follow() {
	ctx := context.Background()
	admin, err := client.NewAdmin(startExampleServer())
	if err != nil {
		log.Fatal(err)
	}
	input := rest.EventInput{WorkspaceID: "acme", Type: "contact.created", Data: json.RawMessage(`{"id":"con_1"}`)}
	if _, err := admin.Publish(ctx, input); err != nil {
		log.Fatal(err)
	}

	for event, err := range admin.AsMember("acme", "mem_7").Follow(ctx, client.FeedQuery{IncludeData: true}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Type, string(event.Data))
		break // a real consumer saves event.Cursor and continues
	}
	// Output: contact.created {"id":"con_1"}
}

func ExampleError() {
	admin, err := client.NewAdmin(startExampleServer())
	if err != nil {
		log.Fatal(err)
	}
	_, err = admin.Publish(context.Background(), rest.EventInput{WorkspaceID: "acme", Type: "contact.craeted"})
	if apiErr, ok := errors.AsType[*client.Error](err); ok && errors.Is(err, client.ErrValidation) {
		fmt.Println(apiErr.Status, apiErr.Issues[0].Path, apiErr.Issues[0].Code)
	}
	// Output: 400 type invalid_enum_value
}
