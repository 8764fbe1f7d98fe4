"""One module an area of the API. Each has a `routes`, and is found by being here."""
