"""Commands on points: clusters, peers and distances."""

from segment.base.page import Page
from segment.cli.arguments import Command, Given, Parser, add_methods, add_settings, take
from segment.cli.fitting import add_data, add_method, fit_and_deliver
from segment.clustering.model import Clustering
from segment.clustering.verb import ClusterOptions, cluster
from segment.models.model import Model
from segment.models.result import Result
from segment.proximity.peer_search import PeerOptions, peers
from segment.proximity.preparing import SpaceOptions
from segment.proximity.verbs import distances


def add_space(parser: Parser) -> None:
    parser.flag("label", "A column of the rows' names.", metavar="COLUMN")
    parser.heading("distance")
    add_settings(parser, SpaceOptions)
    add_methods(parser, ["measure"])


def _declare_cluster(parser: Parser) -> None:
    add_data(parser, "columns", "The columns to cluster by. Default: all that are usable.")
    parser.names("covariates", "Columns that predict the class, for latent_class.")
    parser.names("compare", "Also test these other columns across the clusters.")
    parser.flag("explain", "Also print rules that tell the clusters apart.", action="store_true")
    parser.flag("solutions", "Also set these numbers of clusters side by side.", type=int, nargs="+", metavar="K")
    parser.flag("cophenetic", "Also give a hierarchy's cophenetic correlation.", action="store_true")
    parser.flag("draw", "Draw a hierarchy's dendrogram: .svg, .png, .pdf or .dot.", metavar="PATH")
    add_space(parser)
    add_method(parser, "clusterer", "twostep", ClusterOptions)


def _cluster(given: Given) -> None:
    extras = take(given, "compare", "explain", "cophenetic", "solutions")
    masked = given.get("min_cell")  # then the table of rules is withheld, but their tree can be masked

    def then(model: Clustering) -> list[Model]:
        if "cophenetic" in extras:
            model._record.notes.append(f"The cophenetic correlation is {model.cophenetic():.3f}.")
        compared: list[Model] = [model.compare(extras["compare"])] if "compare" in extras else []
        compared += [model.solutions(extras["solutions"])] if "solutions" in extras else []
        if "explain" in extras:
            tree, rules = model.explain(), model._record.rules
            assert rules is not None
            compared.append(tree if masked else Result.of(Page("Rules", parts=[rules["sheet"]]), {}))
        return compared

    fit_and_deliver(cluster, given, then)


def _declare_peers(parser: Parser) -> None:
    add_data(parser, "columns", "The columns to compare. Default: all that are usable.", frequency=False)
    parser.flag("of", "The target's name, or a part of it that no other has.", required=True, metavar="NAME")
    parser.names("same", "Keep only rows that share the target's value in these columns.")
    add_settings(parser, PeerOptions)
    add_space(parser)


def _declare_distances(parser: Parser) -> None:
    add_data(parser, "columns", "The columns to compare. Default: all that are usable.")
    add_space(parser)


COMMANDS = [
    Command("cluster", "Find clusters, or say that there are none.", _declare_cluster, _cluster),
    Command("peers", "Rank the rows most like one row.", _declare_peers, lambda given: fit_and_deliver(peers, given)),
    Command(
        "distances", "Compare every pair of rows.", _declare_distances, lambda given: fit_and_deliver(distances, given)
    ),
]
