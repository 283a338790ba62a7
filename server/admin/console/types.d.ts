// What the console's files share, for the type checker. The browser never loads this.

/** An object of the control API. The system tests hold the server to its keys. */
type Row = Record<string, any>;

type Content = Node | string | number | null | false | Content[];

interface Column {
  title: string;
  cell: (row: Row) => Content;
  numeric?: boolean;
}

/** A page is built once, and then told of each status. */
interface Page {
  content: Content;
  update: (status: Row) => void | Promise<void>;
  leave?: () => void;
}

/** What happened between two statuses. */
interface Sample {
  time: number;
  seconds: number;
  pool: Row;
  /** Each row of the later status, with what its counters have gained under `gain`. */
  managers: Row[];
  classes: Row[];
}

/** The part of Chart.js that is used. */
declare class Chart {
  constructor(canvas: Element, configuration: Row);
  data: Row;
  options: Row;
  update(): void;
  destroy(): void;
}
