import { Fault } from '../finding.js';
import { lines } from '../text.js';

/** What to ask a host for. */
export interface Request {
  files: string[];
  folders: string[];
  /** The paths of which only the existence matters. */
  marks: string[];
  dataDir: string;
  /** The programs to ask for their version. */
  programs: string[];
}

export const NOTHING: Request = { files: [], folders: [], marks: [], programs: [], dataDir: '' };

const LISTS = ['files', 'folders', 'marks', 'programs'] as const;
type List = (typeof LISTS)[number];

/**
 * One answer from a host. Which files matter depends on what other files say, so this notes what its reader asks
 * for; the caller collects again until nothing is `missing`.
 */
export class HostFacts {
  readonly wanted: Request = structuredClone(NOTHING);

  constructor(
    private readonly asked: Request,
    private readonly records: ReadonlyMap<string, string>,
  ) {}

  get missing(): boolean {
    const lacks = (kind: List) => this.wanted[kind].some((p) => !this.asked[kind].includes(p));
    return LISTS.some(lacks) || this.wanted.dataDir !== this.asked.dataDir;
  }

  fact(name: string): string {
    return this.records.get(name) ?? '';
  }

  read(path: string): string | undefined {
    this.want('files', path);
    return this.records.get(`file ${path}`);
  }

  /** Reads a file without its byte-order mark, and from UTF-16 if need be. The service does that only for YAML files. */
  readTyped(path: string): string | undefined {
    const text = this.read(path);
    return this.records.get(`typed file ${path}`) ?? text;
  }

  /** The paths in a folder, in byte order. */
  list(folder: string): string[] {
    this.want('folders', folder);
    const paths = (this.records.get(`folder ${folder}`) ?? '').split('\0').filter(Boolean);
    return paths.map(onOneLine).sort();
  }

  exists(path: string): boolean {
    this.want('marks', path);
    return lines(this.records.get('marks')).includes(path);
  }

  /** What it prints for `--version`. */
  versionOf(program: string): string {
    this.want('programs', program);
    return this.records.get(`version ${program}`) ?? '';
  }

  etcdProcesses(dataDir: string): number[] {
    this.wanted.dataDir = onOneLine(dataDir);
    return lines(this.records.get('etcd')).map(Number);
  }

  private want(kind: List, path: string) {
    if (!this.wanted[kind].includes(path)) this.wanted[kind].push(onOneLine(path));
  }
}

/** Hosts answer with one line for each path, so a file with a line break in its path would seem not to exist. */
export function onOneLine(path: string): string {
  if (!/[\0\n\r\u2028\u2029]/.test(path)) return path;
  const message = `its configuration leads to a path with a line break or a NUL in it: ${JSON.stringify(path)}`;
  throw Fault.of('unusual-path', message, 'Rename it, or correct the setting. In YAML, "|" adds a line break.');
}
