// Temporal's development server creates its tables once and never migrates them, so another version of the program may
// not be able to use them: https://github.com/temporalio/cli/blob/main/internal/devserver/server.go (`buildSQLConfig`).
// The database therefore keeps the program that made it.
import { constants, createReadStream, existsSync, rmSync, statSync } from 'node:fs';
import { access, copyFile, link, open, rename, rm } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { ignoreCode } from '../core/expected-errors.js';
import { Fault, systemReason } from '../core/finding.js';
import { cachePath, homePath } from './home.js';
import { temporalProgram } from './temporal-program.js';

export type Say = (line: string) => void;

export const databasePath = () => homePath('temporal', 'state.db');

const keptPath = () => homePath('temporal', 'temporal');

/** What to do about a database that the program cannot use. */
export const databaseRemedy = () =>
  `If another version of "temporal" made the database, copy that one to ${keptPath()}. To start again with no open runs or schedules, move ${homePath('temporal')} away.`;

/** The program that goes with the database. For a new database, that is the one which is installed now. */
export async function programForDatabase(say: Say): Promise<string> {
  const kept = keptPath();
  if (!existsSync(databasePath())) rmSync(kept, { force: true });
  if (!existsSync(kept)) return temporalProgram(say);
  if (await access(kept, constants.X_OK).then(() => true, ignoreCode('EACCES'))) return kept;
  // Hardened machines mount /var or /home noexec. There the installed program will do while it is the same.
  const installed = await temporalProgram(say);
  if (statSync(installed).size === statSync(kept).size) return installed;
  const message = `the "temporal" program has changed, and the one that made the database cannot be run from ${kept}`;
  const remedy = `Copy that file into a folder at the front of PATH, and make it executable. To start again with no open runs or schedules, move ${homePath('temporal')} away.`;
  throw Fault.of('no-temporal', message, remedy);
}

/** For a program that has just served the database. */
export async function keepProgram(program: string, say: Say): Promise<void> {
  if (existsSync(keptPath())) return;
  const draft = `${keptPath()}.draft`;
  try {
    // A copy of a wrapper would neither hold the version nor be sure to work.
    if (await isScript(program)) return;
    await rm(draft, { force: true });
    const copy = () => copyFile(program, draft, constants.COPYFILE_FICLONE);
    // A hard link saves hundreds of megabytes, but only our own download is sure not to be overwritten in place.
    // A link cannot cross file systems, and then it is copied after all.
    await (program === cachePath('temporal') ? link(program, draft).catch(copy) : copy());
    const file = await open(draft);
    await file.sync().finally(() => file.close());
    await rename(draft, keptPath());
  } catch (thrown) {
    // A full disk here is no reason to hold up a restore. The next start tries again.
    await rm(draft, { force: true });
    say(`Could not keep a copy of ${program} beside its database (${systemReason(thrown)}). Do not upgrade it yet.`);
  }
}

const isScript = async (path: string) => (await text(createReadStream(path, { end: 1 }))) === '#!';
