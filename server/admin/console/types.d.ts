// What the console's files share, for the type checker. The browser never loads this.

/** An object of the control API. The system tests check that the server sends the keys that are used. */
type Row = Record<string, any>;

type Content = Node | string | number | null | false | Content[];

interface Column {
  title: string;
  cell: (row: Row) => Content;
  numeric?: boolean;
}

interface Session {
  token: string;
  /** Empty for the holder of a link from `reeve console`. */
  user: string;
  may_change: boolean;
}

/** One step of a dialog. */
interface Step {
  content: Content;
  /** The text of the button that calls `act`. */
  verb: string;
  /** Resolves with the next step, or with the outcome once the change has been made. */
  act: (attempt: Attempt) => Promise<Step | Outcome>;
  /** What to show, for each status report, while the server makes the change. */
  progress?: (status: Row) => Content;
}

/** What a dialog offers to the step that it is carrying out. */
interface Attempt {
  /** Aborted when the dialog is closed. */
  cancelled: AbortSignal;
  report: (progress: string) => void;
  /** Makes the call that changes the server, unless the dialog has been closed. Every such call goes through this. */
  send: (request: () => Promise<Row>) => Promise<Row>;
}

interface Outcome {
  notice: string;
  warnings?: string;
}

/** A page is built once, and `update` is then called with each status report. */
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
  /** The rows of the later status. Each has `gain`: how much each of its counters has grown. */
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
