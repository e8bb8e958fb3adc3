-- Version 1 inserted a row with no response while a request ran. A row now commits together with its change.
DELETE FROM replays WHERE answer IS NULL;
