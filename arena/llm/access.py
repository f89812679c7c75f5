"""A host's rules for calling the models that entrants name. The host pays, so the host decides."""

from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from arena.llm.endpoints import Endpoint, Generation, Price
from arena.llm.providers import Api, Provider, prefix_of, shipped_api

if TYPE_CHECKING:
    from arena.llm.client import Client
    from arena.llm.replies import Reply


def _shipped(name: str) -> str:
    prefix_of(name)
    return name.lower()


class Access(Generation):
    """By default no provider is open, so that a stranger's entry cannot spend the host's key."""

    providers: tuple[Annotated[str, AfterValidator(_shipped)], ...] = ()
    gateways: dict[str, Provider] = Field(default_factory=dict)  # further ones, by name
    prices: dict[str, Price] = Field(default_factory=dict)  # by PROVIDER/MODEL
    max_cost: float | None = Field(None, ge=0)  # dollars, for each entry in each window
    max_tokens: int | None = Field(8192, gt=0)

    def check(self, reference: str) -> None:
        """Raise ValueError unless the rules admit `PROVIDER/MODEL`."""
        provider, _, model = reference.partition("/")
        if not (model.strip() and model.isprintable() and len(model) <= 200):
            raise ValueError(f"{reference[:80]!r} names no model: write PROVIDER/MODEL")
        if provider not in (open_ones := [*self.providers, *self.gateways]):
            raise ValueError(
                f"the rules open {', '.join(open_ones) or 'no provider'} to entries, and not "
                f"{provider[:80]!r}: the host can add it to `providers` under [llm]"
            )
        if self.max_cost is not None and reference not in self.prices:
            raise ValueError(
                f"the rules cap spending, and give no price for {reference}: choose from "
                f"{', '.join(self.prices) or 'none'}, or have the host add it to [llm.prices]"
            )

    def api_of(self, reference: str) -> Api:
        provider = reference.partition("/")[0]
        return self.gateways[provider].api if provider in self.gateways else shipped_api(provider)

    def client(self, reference: str) -> "Client":
        """Return a client for one entry in one window.

        Raises:
            OSError: If the host has no key for it, which is no fault of the entry.
        """
        # Every bars contest reads these rules, and few call a model.
        from arena.llm.budget import Budget
        from arena.llm.client import Client

        self.check(reference)
        provider, _, model = reference.partition("/")
        try:
            served_by = self.gateways.get(provider) or Provider.named(provider)
            served_by.check_key_belongs_here()  # entrants try out a stranger's rules at home
            endpoint = Endpoint(
                provider=served_by,
                model=model,
                generation=Generation(**self.model_dump(include=set(Generation.model_fields))),
                price=self.prices.get(reference),
            )
            return Client(endpoint, None if self.max_cost is None else Budget(self.max_cost))
        except ValueError as error:
            raise OSError(str(error)) from None


class TraderRules(Access):
    every: int = Field(21, ge=1)  # bars from one decision to the next; it holds in between
    history: int = Field(30, ge=1, le=2_000)  # bars of closes in each prompt


def raise_if_outage(reply: "Reply") -> None:
    """A provider that fails is the host's to mend. It is never charged to an entrant."""
    if reply.outage:
        raise OSError(reply.error)
