"""The compiled parts that play a world's rounds and keep its accounts."""
