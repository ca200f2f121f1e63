"""Every number of the gate that was set by hand, with its unit and its reason. Training fits all the others.

Sizes that only lay out memory, and the limits of input, stand beside the code that enforces them.

    smell     log-odds that a path is a probe, by the innate MBONs alone
    score     log-odds that a request is a probe, by all evidence. The gate denies above 0.
    oddness   0 for a path like any reader's and 1 for a plain probe: the smell, less what the site is used to
    probes    a client's misses, each weighed by its oddness
    pages     different ordinary pages that a client was served
"""

MINUTE = 60
HOUR = 3600
DAY = 86_400

# From smell to oddness.
FAINTEST = -8.0  # Smell. Beyond this and STRONGEST, more smell is no more evidence.
STRONGEST = 9.0
HALF_ODD = -1.5  # Smell at which the oddness is a half. Readers' paths lie well below 0.
ODDNESS_WIDTH = 1.5  # Smell that multiplies the odds of the oddness by e.
HABITUATION = 0.6  # Share of a whiff's smell that is lost where the site serves it. Scanners ask for those too.
NEUTRAL_ODDNESS = 0.5  # Oddness of any path when the circuit is switched off.
KNOTS = (-6.0, 0.0, 6.0)  # Smells of an ordinary, a doubtful and an odd path. Each term has a weight at each.

# Levels of oddness.
PLAINLY_ORDINARY = 0.1  # Oddness below which a page surprises nobody.
DOUBTFUL = 0.25  # Oddness from which a page must prove itself.
ODD = 0.5  # Oddness above which a file is more likely a probe than not.
PLAIN_PROBE = 0.85  # Oddness above which even a bare word is a probe.

# Levels of the score.
TRUSTED_BELOW = -1.5  # Score. Only a page that passed so clearly becomes known.
SURE = 2.0  # Score from which a denial counts in full against the client.
VERY_SURE = 4.0  # Score from which others' denials earn the path no trial.
SCANNERS_AGENT = 3.0  # Smell of a User-Agent that few readers use.
READERS_AGENT = -2.0  # Smell of one that few scanners use, as a crawler's or a package manager's.

# A client's record.
BRIEF_HALF_LIFE = 1.0 * HOUR  # Seconds. A scan is over within that, and the address may pass to a reader.
LONG_HALF_LIFE = 2.0 * DAY  # Seconds. Slow scanners and regular readers both come back within days.
MAX_SUM = 30.0  # Probes or misses. With a ceiling, a record fades in hours however long the scan was.
MAX_READING = 6.0  # Pages. More earn no more trust, so reading cannot buy a long scan.
CAUGHT = 1.5  # Probes. More than one, since a curious reader tries one.
IN_DOUBT = 0.2  # Probes from which the console mentions a client's misses.
SLIGHT = 0.1  # Probes or pages. A lighter miss is not remembered, and a fainter record is as good as none.
NO_MISS = 0.5  # Misses below which a client has had none lately.
HAS_READ = 1.0  # Pages from which a client gets every ordinary page.
READER = 1.5  # Pages from which a client's word counts for an odd page.
SETTLED = 2.75  # Pages after which one more known page changes nothing.
KEPT_READING = 1.25  # Pages that asking for a secret leaves a reader: enough for ordinary pages.
HOME_CREDIT = 0.25  # Pages for the home page or robots.txt, since scanners ask for those too.
MAX_HOME_CREDIT = 0.5  # Pages for all of those together.
REDIRECT = 0.5  # Share of a miss for a redirect, which may lead to a real page.
MOST_WORTH_KEEPING = 4.0  # Pages and probes. In a full table, each counts as an hour's youth up to this.

# What other workers are told of a client.
NEWS_ROUNDING = 0.4  # Probes. A doubtful probe already reaches the first level.
NEWS_LEVELS = 3  # Probes up to which each is told.
HEAVY_PROBING = 8.0  # Probes that are told once more.
WORTH_TELLING = 0.5  # Probes below which a visitor's news is only a reader's.
MAX_READERS_TOLD = 48  # Records in one batch. Another worker needs a reader's only for an odd path.
MAX_ADDRESSES_TOLD = 512  # Readers' addresses in one batch. The others are told when they next read.
READERS_TOLD_EVERY = 12 * HOUR  # Seconds. An office that only rereads must still be known after a restart.
RECORDS_LAST = 2 * DAY  # Seconds in the ledger. By then a record has faded.
RUN_TOLD_WITHIN = MINUTE  # Seconds. An older run of misses is no news.

# Who is asking.
UNGUESSABLE_LENGTH = 16  # Characters of a token: 64 bits even if they are hexadecimal.
UNGUESSABLE_TURNS = 2  # Changes from a letter to a digit or a capital. A name with a date has one.
DEEP = 3  # Directories above a path. Scanners' lists are mostly shallower.
DEEP_IN_SERVED = 2  # Of those, how many the site must have served pages in.
DEEP_OWN_WORDS = 2  # Or else, in a path that is deeper still, how many must smell of no probe.
BROKEN_LINK = 0.25  # Share of a miss for a link that leads nowhere. Not nothing, since a Referer can be forged.
READING_SHIELDS_FOR = 2 * DAY  # Seconds for which a reader keeps its address off the firewall's list.

# Word lists.
WORD_LIST = 150.0  # Misses in a run. No program in the logs or scenarios comes near it, and lists have thousands.
LONGEST_RUN = 2 * WORD_LIST  # Misses. With a ceiling, a run ends one half-life after the scan.
RUN_HALF_LIFE = 10.0 * MINUTE  # Seconds. A crawler that meets a dead link every six seconds stays below a run.
RUN_RELIEF = 5.0  # Misses that one served page takes off. Lists hit far fewer than one in five.
LONGEST_LISTED_NAME = 24  # Characters. Longer names are titles.

# Trials: the gate checks a guess against the site's answer.
REFUSAL_LASTS = 1.0 * HOUR  # Seconds after the site's first refusal in which the path gets no trial.
LONGER_EACH_TIME = 12.0  # Factor for each further refusal.
LONGEST_REFUSAL = 7.0 * DAY  # Seconds. A page may be published at any time.
FEW_PROBES = 2.1  # Probes. A program that was denied one or two addresses may still be the site's own.
BUSY_NEIGHBOURS = 1.0  # Evidence against the address above which nobody there gets a trial.
BURST = 1.5  # Seconds in which a second ask is still the same attempt. Scanners send many probes twice.
PASS_LASTS = 4 * HOUR  # Seconds for which one press of Continue lifts guesses: a sitting.
DOUBTS_BEFORE_A_TRIAL = 2  # Clients with no record that were denied in one section.

# Counts beyond which evidence stops growing.
SOME_VISITS = 10  # Visits after which a site has shown what it runs.
MANY_VISITS = 1000  # Visits after which what a site has not served is telling.
SOME_PAGES = 20  # Files of one type in a directory.
MANY_PAGES = 200  # Files in a section.
PAGES_OF_A_STACK = 3  # Files of one type that show what a site runs. One may be a form, or a search for its name.
FEW_PAGES = 4  # Files that say nothing yet about a section's types.
MOST_READERS = 8  # Clients that were served a path.
MOST_REFUSALS = 4  # Refusals of a path.
MOST_TYPES = 8  # Types of file in a section.
MOST_PROBES = 10  # Probes.
MOST_SECTIONS = 8  # Sections with a miss.

# A site's tables.
PAGE_DAYS = 30  # Days for which a page stays known. Monthly jobs keep theirs.
PROBE_DAYS = 14  # Days for which a refusal is held.
RENEW_AFTER = 2 * DAY  # Seconds after which a known page teaches again, and its days start anew.
SHARED_HEAD_START = 7.0 * DAY  # Seconds. In a full table, a page of two readers outlasts a private link by this.
FEW_INNOCENTS = 2  # Clients whose visits do not clear a path that scanners had: the owner's own look, say.
ENOUGH_REFUSALS = 8  # Refusals after which a probe is no more news to other workers.
UNPROVEN = 0.5  # Share of a lesson that an odd page teaches before a reader has had it.
UNTRUSTED = 0.2  # The same for a page that barely passed, or an upload.
ROUTE_TEACHES = 0.5  # The same for a declared route, which nobody need have asked for.
HOME_WATCHED_EVERY = 1.0  # Seconds. The home page's size or redirect may change with any deploy.
MAX_WATCHED = 4096  # Clients whose next steps will show what their odd pages were.
MAX_WATCHED_PAGES = 4  # Pages for each of them.

# Catch-all pages.
SMALLEST_PAGE = 64  # Bytes. Shorter bodies, such as "OK", are alike by chance.
PATTERNS_OF_ONE_SIZE = 3  # Patterns that prove a catch-all. Two are enough if one of them is ordinary.
MAX_VOTES = 16  # Patterns. With a ceiling, a new catch-all soon displaces the last.
ECHO = 256  # Bytes by which a catch-all may vary, as it repeats the address or carries a token.
ECHO_PARTS = 16  # It varies by at most one part in so many.

# The site's plastic synapses.
FAINT = 0.25  # Smell. Fainter whiffs need no habituation, which leaves the synapses to the rest.
NOISE = 0.15  # Response, of 1, that an untaught whiff may give.
SERVED_RATE = 0.6  # Share of the error that one served page corrects.
REFUSED_RATE = 0.15  # The same for a refusal. Strangers choose those, so they teach more slowly.
DAILY_RETENTION = 0.97  # Share of a synapse's change that is left after a day: half after three weeks.

# Likeness to an operator's lessons.
HALF_LIKE = 2.0  # Smell at which a likeness to a punishment counts half.
LOOKALIKE = 0.05  # Likeness at which a punishment begins to count.
PLAIN_LOOKALIKE = 0.5  # Likeness at which it counts in full.
HINT = 1 / 15  # What it then counts, beside a near copy's 1. That leaves a reader's record able to outweigh it.
CLOSE = 0.7  # Closeness, in which all parts count alike. One part in two is 0.71.
SIMILAR = 0.75  # Closeness that needs no shared tail.
NEAR_COPY = 0.85  # Closeness. Three parts in four are 0.87.
SAME_NAME = 0.25  # Overlap of two codes. Unrelated names seldom reach it.
LEAST_SURPRISE = 0.001  # Weight of a part that smells of no probe, so that no path weighs nothing.
MOST_SURPRISE = 30.0  # Smell. More would overflow.
UNEXPLAINED_SMELL = 2.0  # Smell that a reward does not have, and that counts as one more part against it.
MIN_REACHING = 20_000  # Lessons. Older ones still hold exactly, but may no longer reach their lookalikes.
DROPPED_TOGETHER = 4096  # Lessons. Dropping any means learning the rest again.

# What the fly smells of a path. Trained weights fit only these.
OUTER_DIRECTORIES = 2  # Directories at each end. Those between say least, and each whiff costs time.
MAX_WORDS = 4  # Words, the last ones, which lie in the file's name.
SHORTEST_WORD = 2  # Letters, as in `wp`.
ONSET = 3  # Letters that pick a whiff's MBON, so that whiffs which begin alike share one.
SHAPE_ONSET = 9  # The same for a shape. Shapes all begin alike.

# Ids in a path.
SHORTEST_TOKEN = 7  # Characters, as in a short link or a commit's hash.
RANDOM_RUN = 16  # Letters and digits in a row that are no word, unless all are letters.
LONGEST_WORD = 32  # Letters in a row that are no word in any case.
TURNS_OF_A_TOKEN = 3  # Changes between digits, capitals and small letters.
LONG_NAME = 36  # Characters from which a name needs one more turn. Titles have numbers in them.
VERY_LONG_NAME = 45  # Characters from which it needs two more.

# Requests that skip the kernels.
SHORTCUTS_LAST = HOUR  # Seconds, so that pages and readers are renewed.
READ_AGAIN_AFTER = MINUTE  # Seconds, on a live gate. A page may turn into a secret, as when PHP stops running.
MAX_SHORTCUT_PAGES = 1 << 17  # Paths: more than a site's table of pages usually holds.
MAX_SHORTCUT_READERS = 1 << 16  # Addresses, which take about 6 MB.
CATCH_UP_EVERY = 0.05  # Seconds between two looks at lessons' ends and the feed, where no thread does that.

# Reports.
TIMELINE_MINUTES = 180  # Minutes that the console's chart shows.
PASSES_KEPT = 12  # Passes of each kind that one report samples. The counts miss none.

# Training the innate smell.
EPOCHS = 14  # Passes over the samples. More gain nothing on sites left out.
INNATE_RATE = 0.06  # First step of a synapse, in smell.
FORGETTING = 0.14  # Share of each weight that the first epoch takes back, against learning single paths.
MARGIN = 2.0  # Smell by which a sample must be right, for each factor of e in its weight.
LEAST_DOPAMINE = 1e-4  # Error below which a sample changes nothing, which saves most of the time.
MAX_SYNAPSE = 0.4  # Smell. It keeps an MBON's sum within 16 bits.
MOST_SITES = 12  # Sites beyond which a path weighs no more.
SITES_POWER = 0.8  # Exponent of the number of sites, so that common probes do not drown the rest.
REPEATS_POWER = 0.5  # Exponent of the number of repeats or clients, each of which says less than the last.
FILLINGS = 6  # Paths made from each template of an app.
TERM_FILLINGS = 48  # The same where it has a term of the trade, of which there are many.
TEMPLATES_SKIPPED = 3  # One template in so many is left out of a fold's nose, so that the score meets new ones.
KNOWN_AGENT_CLIENTS = 10  # Readers that each well-known User-Agent stands for.
AGENTS_WEIGHT = 1000  # Weight of all readers' User-Agents together, and of all scanners'.
FEWEST_AGENTS = 300  # Weight below which a small log's User-Agents are not scaled up.

# Training the terms.
ROUNDS = 5  # Of playing and fitting. The weights hardly move after that.
MAX_FOLDS = 8  # Noses, each trained without some of the logs.
SITUATION_COUNT = 7200  # Simulated sites.
READER_COST = 3.3  # Of a denied reader, against a missed probe's 1. It sets the threshold.
SITUATION_WEIGHT = 0.4  # Of a simulated row, against a real one's 1.
VARIANT_WEIGHT = 0.3  # Of a row in a log's variant.
BACKGROUND = 0.05  # Weight of simulated rows that only set the scene.
LIKELY_READER = 0.3  # Weight of an unlabelled row whose client reads and never probes.
PROBES_WEIGHT = 1200  # Weight of all probes of one log, so that each site counts alike.
FEWEST_PROBES = 100  # Weight below which a log's probes are not scaled up.
EXPOSED_PATHS = 12  # Paths that a log's variant serves by mistake.
EXPOSURE_WEIGHT = 3.0  # Of a request for one of those, which is worth more than a 404.
BESIDE_EXPOSURES = 0.2  # Weight of that variant's other rows, which the plain log has too.
PULL = 2.0  # Of each weight toward its first value, in rows.
PULL_TO_EARLIER = 2000.0  # The same when one site's logs adjust earlier weights.
SMOOTHING = 3.0  # How much harder than that a term's weights are drawn to each other.
BASE_SMOOTHING = 100.0  # Factor. The base is the same for all paths, so that the smell's share shows in full.
NEWTON_STEPS = 30  # At most. A fit settles in about ten.
HALVINGS = 12  # Of a step that does not lower the loss.
LEAST_GAIN = 1e-6  # Share of the loss at which a fit stops.
# The weights with which the first round plays. No log has an operator's lessons, so that weight stays: it is
# enough to outweigh all else.
FIRST_WEIGHTS = {"base": -4.0, "smell": 0.5, "probing": 2.0, "lessons": 60.0}

# Answers and exposures.
EXPOSURES_LAST = 90 * DAY  # After a worker last saw one: long enough for an owner who seldom looks.
EXPOSURES_FADE_EVERY = HOUR  # Fading looks at every one of them.
LINKED_FOR = 30 * DAY  # That a file which looks secret stays open, after a reader last followed a link to it.
ASK_AGAIN_AFTER = DAY  # Before the app is asked about the same denied path again.
ASKS_IN_A_MINUTE = 60  # Such questions of one worker. A word list's first names are the likely ones.
MAX_RECEIPT = 8  # Bytes of an answer to a write that says no more than "OK" or "success".
NEARBY = 200  # Bytes either side of a setting in which its neighbours are looked for.
MIN_PASSWORD = 6  # Characters. Shorter values are mostly flags, types and numbers.
MIN_PHRASE = 8  # Characters, for a password of letters alone.
MIN_RANDOM = 16  # Characters. Programs make no shorter keys.
MAX_RANDOM_RUN = 3.0  # Mean characters in a run of one kind. Base64 has about 2, and names in code over 3.5.
MAX_SCRIPT_LINE = 500  # Bytes. A script with a longer first line was built for browsers.
TEXT_OPENING = 300  # Bytes in which a feed or a schema says that it is one.
MAX_PROSE = 0.25  # Share of a text's bytes that are in sentences. Settings have theirs in comments.
MIN_VARIABLES = 2  # Of an environment's usual ones, beside PATH. A crontab or a shell script sets one.

# Listing an address for firewalls.
PROBES_WINDOW = 10.0 * MINUTE  # Seconds within which the denials of one address add up.
SECRETS_TO_LIST = 3  # Different secrets. A reader may follow one bad link, or two.
GUESSES_TO_LIST = 12  # Different paths that were denied on a guess, which may be wrong.
HELD_ATTEMPTS_TO_LIST = 30  # Sign-ins after the gate has said to wait. A person has stopped by then.
HELD_ATTEMPTS_WINDOW = 1.0 * HOUR  # Seconds within which those add up. Guessers are slower than scanners.
LISTED_FOR = 4.0 * HOUR  # Seconds. As long as CrowdSec's bans, which its bouncers' users expect.
LISTINGS_SETTLE = 2.0  # Seconds in which a worker that has readers at an address can object.
CLOCK_SLACK = 1.0  # Seconds by which workers' clocks may differ.
CHECKS_PER_REVIEW = 100  # Listings that one review checks for new readers, so that it stays short.
ENDED_KEPT = 1.0 * HOUR  # Seconds after a listing's end in which bouncers hear of that, and it does not return.
BOUNCERS_LAST = 7.0 * DAY  # Seconds after the last sign of a bouncer for which ended listings are still stored.
ANNOUNCE_BOUNCERS_EVERY = 1.0 * HOUR  # Seconds. They poll far more often than the memory needs to hear of them.

# Proofs that a robot is what it claims.
GENUINE_LASTS = 1.0 * DAY  # Seconds for which an answer from DNS stands. Robots seldom move.
IMPOSTOR_LASTS = 1.0 * HOUR  # Seconds. A new crawler's name may be published late.
UNKNOWN_LASTS = 30.0  # Seconds. An outage of DNS should be over soon.
DNS_TIMEOUT = 3.0  # Seconds for one question. A thread waits for it, and no request.
DNS_THREADS = 4  # Threads. A flood of impostors must not become a flood of look-ups.
READ_RANGES_EVERY = 1.0 * MINUTE  # Seconds between two readings of a file, so that a new download counts soon.

# Password guessing.
FAILURES_TO_HOLD = 10  # Failures. Twice what a person who mistypes needs.
FIRST_HOLD = 1.0 * MINUTE  # Seconds. It costs a person little.
HOLD_GROWTH = 4  # Factor from one hold to the next.
LONGEST_HOLD = 4.0 * HOUR  # Seconds. It leaves a guesser a handful of tries a day.
FAILURES_KEPT = 7.0 * DAY  # Seconds after an address's last attempt. Botnets come back every few days.
QUICK_SIGN_IN = 10.0  # Seconds between attempts. A person who types, or reads the answers, seldom keeps that up.
QUICK_POLL = 2.0  # Seconds. A device that waits for its owner's consent asks for a token every five (RFC 8628).
SLOW_FAILURE = 1 / 3  # Failures that a slower attempt adds, if a person or a sound program may have made it.
FORGIVE_DOUBTFUL_EVERY = 15.0 * MINUTE  # Seconds for each such failure, so that a monitor's sign-ins never add up.
FORGIVE_PASSWORD_EVERY = 2.0 * HOUR  # Seconds for each refused header, so that daily typing errors never add up.
FORGIVE_PLAIN_EVERY = 2.0 * DAY  # Seconds for each plain failure. A person's are cleared on signing in.
SMALLEST_FORM = 1000  # Bytes. A smaller answer may be a token, and so a success. A form is larger, even compressed.
SAME_SIZE_WITHIN = 0.05  # Share. A form that is shown again differs by its tokens and the name that it echoes.
STALE_CREDENTIALS = 8  # Refused credentials whose repeats do not count. An app may take turns with several.
CROWD_NOTICED_AT = 3  # Failures of different visitors from which it is noted who else is served at the address.
LOG_SLACK = 5.0  # Seconds by which a log's time may be later than the request's.

# Syncing with the memory.
SYNC_EVERY = 0.2  # Seconds, so that a lesson reaches every worker within one.
SYNC_RETRY = 0.6  # Seconds, while storage fails. A store that is struggling needs the rest.
SYNC_RETRY_AFTER_A_BUG = 6.0  # Seconds. Each try logs a traceback.
PAGES_PER_SYNC = 100  # Entries, of all workers together: each follows the others, and shares its CPU with requests.
STORING_PERIOD_A_BUCKET = MINUTE  # Seconds. A larger site stores each known page less often, at the same total cost.
LONGEST_STORING_PERIOD = 13 * DAY  # Seconds. Even then, a new worker knows every page of the last two weeks.
RENEWALS_WAIT = DAY  # Seconds. One at a time, each would rewrite four scattered blocks of a large ledger.
COMPACT_EVERY = 4_000  # Entries written. A kind can exceed its limit by about so many.
COMPACT_AT_LEAST_EVERY = HOUR  # Seconds, so that what has expired leaves a quiet site's memory too.
CLOCK_SET_BACK = HOUR  # Seconds from which time has gone back. The lines of a log are out of order by less.
REMOVALS_LAST = 30 * DAY  # Seconds for which a worker may be cut off and still hear of a removal.
MEMORY_IS_NEW_FOR = DAY  # Seconds for which an operator is told so. A deploy may have lost the old one.
FEED_LASTS = 30.0  # Seconds after its last sign of life in which a log still counts as feeding the memory.
DROPPED_REMEMBERED = 20_000  # Names of bad entries, so that one that is read again is not counted again.

# What workers report, and what an operator is shown of it.
REPORT_EVERY = 1.0  # Seconds. The console asks every two.
REPORTS_PER_SITE = 50  # Workers' counts that the ledger keeps for each named site, beyond its limit for one site.
DECISIONS_LAST = 7 * DAY  # Seconds. A denied reader may take some days to write.
CONTINUES_LAST = 30 * DAY  # Seconds. They are few, and each is a hint of a wrong guess.
PASSES_REPORTED = 24  # Passes in one report, of all sites. They are only a sample.
DENIALS_WAITING = 200  # Denials that are kept between two syncs. The counts miss none.
DENIALS_AT_ONCE = 1000  # Denials that are stored before the rate applies: all of an ordinary scan.
DENIALS_A_SECOND = 50  # Storing all of a flood would cost more than judging it, and push a reader's out of the ledger.
DECISIONS_SHOWN = 100  # Decisions, unless another number is asked for: a few screens.
DECISIONS_OUT_OF_STEP = 400  # Entries. Workers report in turn, so the newest may lie this much further down.
DECISIONS_REVIEWED = 2_000  # Decisions of each verdict, for a preview or a second look. An operator is waiting.
NOVEL = 0.5  # Novelty, from 0 to 1, at which the path or the User-Agent is mostly new.
NEAR_THE_THRESHOLD = 2.0  # Score, to either side: odds of about 7 to 1.

# Giving lessons.
LESSON_STEP = 1e-5  # Seconds between the times of two lessons that are given together, which keep their order.
SAME_DURATION = 2.0  # Seconds by which two lessons that are meant to last equally long may differ.
WIDEST_IPV4 = 16  # Bits of prefix. A wider network is a provider's, and needs force.
WIDEST_IPV6 = 32  # Bits of prefix, likewise.
MAX_RECENT_NETWORKS = 2048  # Networks in the small map, which is built anew for each new one.
EFFECTS_SHOWN = 50  # Requests in one lesson's preview, or conflicts in one error: about a screen.
LESSONS_NAMED = 3  # Lessons in one warning. The rest are counted.
ADDRESSES_TRIED_TO_PREVIEW = 1 << 16  # Addresses of the widest network that needs no force.
ADDRESSES_TRIED_TO_EXPLAIN = 4096  # Addresses. Each takes some microseconds, for every decision that is opened.
