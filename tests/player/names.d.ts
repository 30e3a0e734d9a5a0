// Names that the JSDoc of any module in viz/ may use. declare.py writes the namespace Trace.

type Model = import("../../viz/model.js").Model;
type Player = import("../../viz/player.js").Player;
type View = import("../../viz/view.js").View;

type Item = Trace.Item & { id: number; unpacked?: Route[] };
type Plated = Trace.Tensor & { map: Trace.TileMap; plate: Trace.Plate };
type Clock = Pick<Trace.Step, "made" | "undone">;
type Cell = { tensor: number; cell: number };
type Route = {
  item: Item;
  tensor: number;
  source: number;
  target: number;
  slope: number;
  amount: number;
  reason?: string;
};

/** From a request to the kernel's reply as JSON, or to nothing if the kernel has gone. */
type Link = (request: object) => Promise<string | undefined>;
