-- Version 1 left deleted content in free pages. This removes all of them from the file.
PRAGMA incremental_vacuum;

-- A header field that tells this file from a version 1 backup; see isUnmarkedBackup.
PRAGMA user_version = 2;
