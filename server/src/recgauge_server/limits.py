"""How much one request may ask for. Each field is an option of `recgauge serve`."""

from dataclasses import dataclass, field

from recgauge_server.errors import CallError, Reason

MIB = 2**20
GIB = 2**30


def _limit(default: int, counts: str) -> int:
    return field(default=default, metadata={"counts": counts})


@dataclass(frozen=True)
class Limits:
    max_message_bytes: int = _limit(64 * MIB, "bytes in one message")
    max_table_rows: int = _limit(200_000_000, "rows in one table")
    max_dataset_rows: int = _limit(20_000_000_000, "rows in one dataset that is read partition by partition")
    max_table_bytes: int = _limit(8 * GIB, "bytes in one table, once decompressed")
    max_gzip_ratio: int = _limit(200, "times that a gzip file expands, once it is past 128 MiB")
    max_table_columns: int = _limit(10_000, "columns in one table")
    max_metrics: int = _limit(200, "metrics in one call")
    max_folds: int = _limit(1000, "folds in one call")
    max_simulated_rows: int = _limit(20_000_000, "simulated rows in one call")
    max_simulated_scores: int = _limit(2_000_000_000, "simulated scores in one call: users x items x (models + 1)")
    max_fake_rows: int = _limit(20_000_000, "rows of fake profiles in one call")
    max_ranked_scores: int = _limit(200_000_000_000, "scores from one pair of embeddings: test users x items")
    max_systems: int = _limit(50, "systems in one call")
    max_runs: int = _limit(100, "training runs of one system")
    max_differences: int = _limit(2000, "differences in one call: metrics x pairs of systems")
    max_segment_differences: int = _limit(20_000, "differences within segments in one call")
    max_resamples: int = _limit(1_000_000, "resamples in one test")
    max_segments: int = _limit(500, "segments in one call")

    def check(self, limit: str, amount: int, *, table: object = "") -> None:
        """Refuse `amount` if it is past the limit of that name."""
        allowed = getattr(self, limit)
        if amount > allowed:
            counts = self.__dataclass_fields__[limit].metadata["counts"]
            raise CallError(
                Reason.LIMIT_EXCEEDED,
                f"{amount:,} is past the limit of {allowed:,} {counts}. "
                f"Send less, or start the server with a higher --{limit.replace('_', '-')}.",
                table=table,
            )
