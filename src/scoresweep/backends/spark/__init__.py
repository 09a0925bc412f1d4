"""The Spark back end. Imported only when a Spark frame is given."""
