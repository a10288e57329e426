"""What a run is watched for. Each module turns what it sees into findings or plain data."""
