"""The phrases of which a yes is made. `(a|b|)` stands for a, for b, or for nothing."""

# ruff: noqa: RUF001
import re
import unicodedata
from itertools import product

from agentotel.text.patterns import regex

Words = tuple[str, ...]

# Chinese and Japanese have no spaces, so each character counts as a word.
_UNSPACED = regex("([\u3040-\u30ff\u4e00-\u9fff\U0001f300-\U0001faff\u2705\u2714])")
_DECORATION = regex("[*`\"\u201c\u201d\u00ab\u00bb()#$€£•'\ufe0f\U0001f3fb-\U0001f3ff]")
_DRAWN_OUT = regex(r"([a-z])\1{2,}\b")
_CLAUSE_END = regex(r"[.,:](?!\w)|(?<!\d),|[;!¡—–\n。、،।]|(?<!\S)-+(?!\S)")


def clauses(text: str) -> list[Words]:
    """Splits a text into clauses of lower-case words, without quotes and apostrophes."""
    plain = unicodedata.normalize("NFKC", text).replace("\u2019", "").casefold()
    plain = _DRAWN_OUT.sub(r"\1", plain.replace(" :)", " "))
    plain = _UNSPACED.sub(r" \1 ", _DECORATION.sub("", plain))
    return [words for part in _CLAUSE_END.split(plain) if (words := tuple(part.split()))]


def _phrases(text: str) -> frozenset[Words]:
    found: set[Words] = set()
    for pattern in text.split(","):
        choices = [part.split("|") for part in re.split(r"[()]", " ".join(pattern.split()))]
        for chosen in product(*choices):
            found.update(clauses("".join(chosen)))
    return frozenset(found)


_GOOD = "(good|great|fine|right|correct|perfect|acceptable|excellent|wonderful|fair|reasonable)"

YES = _phrases(
    f"""yes, yeah, yea, yep, yup, aye, ok, okay, okey, okey dokey, okie dokie, alright, alrighty,
    all right, sure, sure thing, for sure, of course, certainly, absolutely, definitely, indeed,
    affirmative, exactly, precisely, totally, naturally, gladly, by all means, you bet, why not,
    most (certainly|definitely), (yes|yeah) (i|we) (do|would|am|are),
    very well, (no|not a) problem (at all|), without (a|any) doubt, you got it, i said yes,
    (yes|yeah) (it is|that is|you should|let's), (i'm|i am) on board,
    (i|we) give (you|) (my|our) (consent|approval|permission),
    (i have|) no objection(s|), (yes|yeah) correct, fine, perfect, great, excellent, agreed,
    confirmed, approved, accepted, authori(z|s)ed, (it's a|) deal, lgtm,
    👍, 👌, ✅, ✔,
    (permission|approval) granted, (you have the|) green light, be my guest, make it so,
    make it happen, (go|go right) ahead, go for it, go on then, carry on, proceed, continue,
    let's go, move (forward|ahead), do (it|that|so|this), please do, get (it|this|that) done,
    i'll take it,
    (put|push|send) it through, ship it, i'm in, count me in, (i'm|i am) (sure|certain|ready),
    (i|we) (hereby|do|fully|) (confirm|approve|agree|accept|consent),
    you have my (approval|permission|consent|confirmation|go-ahead|blessing|ok),
    (i'm|i am|we're|we are) (ok|okay|fine|happy|good) with (it|that|this),
    (that|this|it|that all|it all|all|everything|) (sounds|looks|seems) {_GOOD},
    (that|this|it|) (sounds|looks|seems) (ok|okay|like a plan),
    (that's|that is|this is|everything is|everything's) (all|) {_GOOD},
    (all|) the details are {_GOOD},
    (it's|it is|all) (correct|perfect), (you're|we're|all|) good to go,
    (that would|that'd|that will|that'll) be ({_GOOD[1:-1]}|helpful|lovely|nice),
    (that would|that'd) be (much|greatly|) appreciated,
    (that|this|it) (works|will work|suits me), works for me, that('ll| will) do,
    (i'd|i would) (like|love|appreciate) (that|it), i (do|) want that,
    (that's|that is) (exactly|) what (i want|i need|i wanted|i'd like|i would like),
    (that's|that is|it's|it is) (ok|okay|fine|alright) (with|by) me,
    sí, si, claro, claro que sí, por supuesto, de acuerdo, vale, adelante, hazlo, hágalo, dale,
    confirmo, correcto, perfecto, está bien, acepto, proceda, procede,
    sim, com certeza, pode (ser|fazer|prosseguir), de acordo, está bem, perfeito, aceito,
    oui, ouais, d'accord, bien sûr, allez-y, vas-y, je confirme, c'est (parfait|correct), parfait,
    volontiers, faites-le, ja, jawohl, (sehr|) gern(e|), einverstanden, in ordnung, natürlich,
    klar, genau, (ich bestätige|bestätigt), mach (das|es), machen sie (das|es),
    sì, certo, certamente, va bene, d'accordo, confermo, procedi, proceda pure, perfetto,
    akkoord, graag, prima, tak, oczywiście, zgadzam się, potwierdzam, ano, igen, da, kyllä, ναι,
    evet, tamam, onaylıyorum, да, конечно, хорошо, давай(те|), подтверждаю, соглас(ен|на), ок,
    так, добре, نعم, أجل, موافق, حسنا, حسناً, بله, جی ہاں, ہاں, כן,
    (जी|) (हाँ|हां), ठीक है, haan, হ্যাঁ, ஆம், అవును, ਹਾਂ, होय, ya, iya, setuju, oke, oo, opo, ndiyo,
    vâng, có, đồng ý, được, (ใช่|ตกลง)(ครับ|ค่ะ|), 是(的|), 好(的|啊|), (对|對)(的|), 可以,
    行, (我|)(同意|确认|確認), (没问题|沒問題), (继续|繼續), 当然, はい, ええ, お願いします,
    おねがいします, 進めてください, 了解(です|しました|), 네, 예, 응, 좋아요, 좋습니다,
    진행해 주세요, 진행해주세요"""
)

# These are a yes only as a whole clause: "please confirm" asks, and "k" may be an initial.
YES_ALONE = _phrases(
    """confirm, approve, accept, agree, correct, y, k, kk, go, +1, i do, i would, i am, uh-huh,
    roger (that|), (yes|) you (can|may), (it's|that's) a yes (from me|)"""
)

# These say nothing for or against.
COURTESY = _phrases(
    """please, pls, plz, kindly, (many|) thanks, thank you, thx, ty, cheers, oh, ah, well, then, so,
    (thanks|thank you) (so much|very much|a lot|again), and, now, right (now|away), immediately,
    asap, (thanks|thank you) (so much|very much|) for (your|the|all your) (help|assistance),
    right, with this, (quickly|today|as soon as possible),
    (as|like) you (said|described|suggested|proposed),
    (thanks|thank you) for (checking|confirming|asking|helping|clarifying|explaining) (everything|),
    fair enough, go on, hi, hello, hey,
    i (really|) appreciate (it|that|your help|the help), (much|) appreciated, (to|for|by|with) me,
    got it, understood, i understand, i see, good, cool, awesome, nice, lovely, brilliant,
    wonderful, fantastic, all good, no (other|more|further|) changes (needed|), no worries,
    that's (all|everything|it|the one), as (described|discussed|proposed|planned|listed),
    sir, ma'am, 🙂, 😊, 🙏, por favor, gracias, muchas gracias, obrigad(o|a), merci (beaucoup|),
    s'il (vous|te) plaît, bitte, danke (schön|), vielen dank, per favore, grazie, alstublieft,
    bedankt, proszę, poproszę, dziękuję, lütfen, teşekkürler, пожалуйста, спасибо, будь ласка,
    дякую, من فضلك, شكرا, شكراً, בבקשה, תודה, कृपया, धन्यवाद, silakan, terima kasih, cảm ơn,
    请, 請, 吧, 谢谢, 謝謝, ありがとう(ございます|), 감사합니다, 부탁합니다, 부탁드립니다"""
)

# These lead up to an instruction, and mean nothing without one.
LEAD_IN = _phrases(
    """let's, let us, you (can|may), feel free to, just, (i|we) (do|still|) (want|need) (you|) to,
    (i'd|i would|we'd|we would) like (you|) to, (i'm|i am) (ready|happy) to, (ok|okay) to,
    i authori(z|s)e you to, i confirm (that|)"""
)

# These are a yes when what follows them repeats the proposal.
YES_TO = _phrases(
    """(proceed|go ahead|continue|move forward|go) with, (i|we) (confirm|approve|accept|authorize),
    (i|we) (agree|consent) (to|with), (i'm|i am) (ok|okay|fine|happy) with, yes to"""
)

# These end a remark such as "the amount is fine".
IS_GOOD = _phrases(f"(is|are|sounds|looks) ({_GOOD[1:-1]}|ok|okay)")

# These are a yes when what follows them ends with the name of the action.
WISH = _phrases(
    "(i|we) (do|still|) want, (i'd|i would) like, (i'll|i will) take, process, issue, make, do"
)
