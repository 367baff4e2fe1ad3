"""What the training of every classifier and regressor shares."""
