"""The bytes that a pass moves to and from each worker of a cluster, as pickled, on loopback."""

import tempfile
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, LocalCluster

import nedelsky as nd

N_ITEMS, FILE_ROWS = 60, 25_000


def main() -> None:
    print(
        "| People | Blanks | Rounds | Most sent, KB | Most returned, KB | Total a worker, MB "
        "|\n|--:|---|--:|--:|--:|--:|"
    )
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0")
    with cluster, Metered(cluster) as client:
        for n_persons, blanks in ((100_000, None), (400_000, None), (100_000, "unsure")):
            exam = nd.simulate(n_persons, N_ITEMS, seed=1, blanks=blanks)
            client.sent, client.returned = [], []
            with tempfile.TemporaryDirectory() as folder:
                for number, part in enumerate(exam.sheet.iter_slices(FILE_ROWS)):
                    part.write_parquet(Path(folder, f"{number}.parquet"))
                nd.fit(nd.scan(folder, exam.key), scheduler=client, se=False)
            sent, returned = client.sent, client.returned
            figures = len(sent) // 2, max(sent) / 1e3, max(returned) / 1e3, (sum(sent) + sum(returned)) / 2e6
            print(
                "| {:,} | {} | {} | {:,.0f} | {:,.0f} | {:,.0f} |".format(
                    n_persons, blanks or "none", *figures
                )
            )


class Metered(Client):  # type: ignore[misc]
    sent: list[int]
    returned: list[int]

    def submit(self, *task: Any, **options: Any) -> Any:
        self.sent.append(len(cloudpickle.dumps(task)))
        return super().submit(*task, **options)

    def gather(self, futures: Any) -> Any:
        results = super().gather(futures)
        self.returned += [len(cloudpickle.dumps(result)) for result in results]
        return results


if __name__ == "__main__":
    main()
