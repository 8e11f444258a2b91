"""Problems whose rows come a chunk at a time."""

from problems.streams.chunk import Census, Chunk
from problems.streams.chunked import ChunkedProblem
from problems.streams.online import OnlineProblem
from problems.streams.streamed import Stream, StreamedProblem

__all__ = ["Census", "Chunk", "ChunkedProblem", "OnlineProblem", "Stream", "StreamedProblem"]
