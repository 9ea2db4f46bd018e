"""The words that riggers call joints by."""

from __future__ import annotations

from osteo._anatomy.role import Hint, Role

# Words that are unambiguous enough for `humanoid` to match two skeletons by.
HANDS = frozenset({"hand", "wrist"})
FEET = frozenset({"foot", "ankle"})
LOWER_ARMS = frozenset({"forearm", "lowerarm", "elbow"})
LOWER_LEGS = frozenset({"shin", "calf", "lowerleg", "knee"})
PALMS = frozenset({"in", "metacarpal", "palm"})  # Some rigs say "LeftInHandIndex".
TWISTS = frozenset({"twist", "roll"})
CORRECTIVES = frozenset({"share", "helper"})
ENDS = frozenset({"end", "leaf", "nub"})
TIPS = frozenset({"tip", "top"})  # Joints with these words often deform, unlike `ENDS`.
CONTROLS = frozenset({"ik", "pole", "target", "control", "ctrl", "ctl", "mch", "tweak"})
SLOTS = frozenset({"slot", "handslot"})
STAND_INS = SLOTS | {"org"}


def _also(words: frozenset[str], more: str) -> str:
    return " ".join([*sorted(words), more])


# Of the words in a name, the one that comes first here decides: "LeftHandThumb" is a thumb, and
# "thigh_twist" a twist joint. Two words in a row also count as one, such as "upper" and "arm".
# The words are spelt without accents.
_MEANINGS: tuple[tuple[Role | Hint, str], ...] = (
    (Role.NECK, "necktwist"),  # Character Creator has no other joints in its neck.
    (Role.TWIST, _also(TWISTS, "twst 捩")),
    (Role.PROP, "weapon wpn sword shield axe bow arrow quiver gun rifle pistol knife dagger spear"),
    (Role.PROP, _also(SLOTS, "staff sheath scabbard holster ammo projectile prop item tool")),
    (Role.PROP, "socket attach attachment backpack bag sack pouch helmet hat glasses goggles"),
    (Role.PROP, "earring necklace pendant accessory armor armour shoulderpad pauldron waffe 眼鏡"),
    (Role.HAIR, "hair ponytail pigtail twintail braid bang bangs fringe ahoge beard moustache"),
    (Role.HAIR, "mustache mane mohawk whisker haar cheveux pelo cabelo capelli kami 髪 アホ毛"),
    (Role.CLOTH, "cloth skirt dress cape cloak coat robe scarf sleeve ribbon belt strap hood"),
    (Role.CLOTH, "loincloth apron sash tie necktie jacket shirt pants tassel poncho umhang jupe"),
    (Role.CLOTH, "falda saia gonna capa cravatta スカート 袖 ネクタイ リボン マント"),
    (Role.SOFT, _also(CORRECTIVES, "muscle corrective correct volume bulge jiggle fat boob")),
    (Role.SOFT, "bust pectoral pec butt buttock glute gluteus udder deltoid latissimus kneecap"),
    (Role.SOFT, "patella 乳 おっぱい"),
    (Role.WING, "wing feather fin flipper fluke flugel fluegel flosse aile ala asa krylo 翼 羽"),
    (Role.EYELID, "eyelid lid blink lash eyelash orbicularis paupiere parpado まぶた"),
    (Role.MOUTH, "tongue tounge tonge teeth tooth fang gum zunge zahn langue lengua lingua 舌 歯"),
    (Role.FACE, "lip brow eyebrow cheek nose nostril snout muzzle forehead temple chin oris oculi"),
    (Role.FACE, "levator risorius temporalis masseter caninus nasolabial squint mouthcorner"),
    (Role.FACE, "upperjaw topjaw jawupper jawtop maxilla mouthupper mouthtop beaktop upperbeak"),
    (
        Role.FACE,
        "upperlip lowerlip proboscis lippe nase wange nez nariz naso labio boca 眉 鼻 頬 唇",
    ),
    (Role.EYE, "eye eyeball pupil iris auge oeil ojo olho occhio glaz 目"),
    (Role.EAR, "ear horn antler antenna antennae ohr oreille oreja orelha orecchio ukho 耳 角"),
    (Role.JAW, "jaw lowerjaw mandible kiefer machoire mandibula mascella 顎 あご"),
    (Hint.MOUTH, "mouth beak mund maul bouche bocca 口"),
    (Role.TAIL, "tail schwanz schweif queue cola cauda rabo coda hvost 尻尾 しっぽ"),
    (Role.THUMB, "thumb daumen pouce pulgar polegar pollice 親指"),
    (Role.PALM, "metacarpal carpal meta inhand fingerbase"),
    (Role.TOE, "toe zeh zehe orteil"),
    (Role.FINGER, "finger index pinky pinkie handmiddle handring handlittle fmiddle fring"),
    (Role.FINGER, "doigt 指"),
    (Hint.DIGIT, "digit phalanx claw talon dedo dito dita palec"),
    (Role.CLAVICLE, "clavicle clav collar collarbone scapula schluesselbein schlusselbein"),
    (Role.CLAVICLE, "clavicula clavicule clavicola"),
    (Role.PALM, "palm"),
    (Role.UPPER_ARM, "upperarm uparm armupper armup humerus bicep oberarm bicipite"),
    (Role.LOWER_ARM, _also(LOWER_ARMS, "lowarm armlower armlow ellbow ulna radius unterarm")),
    (Role.LOWER_ARM, "ellbogen avantbras coude antebrazo codo antebraco cotovelo avambraccio"),
    (Role.LOWER_ARM, "gomito predplechie lokot ひじ 肘"),
    (Role.HAND, _also(HANDS, "poignet mano muneca mao pulso polso kist 手首")),
    (
        Role.FOOT,
        _also(FEET, "feet heel hock tarsal metatarsal fuss knoechel knochel pied cheville"),
    ),
    (Role.FOOT, "pie tobillo pe tornozelo piede caviglia tallone stopa 足首"),
    (Hint.PAW, "paw hoof huf pfote"),
    (Role.UPPER_LEG, "thigh upperleg upleg legupper legup femur oberschenkel cuisse muslo coxa"),
    (Role.UPPER_LEG, "coscia bedro"),
    (Role.LOWER_LEG, _also(LOWER_LEGS, "lowleg leglower leglow tibia unterschenkel knie")),
    (Role.LOWER_LEG, "genou mollet rodilla joelho canela ginocchio polpaccio golen koleno ひざ 膝"),
    (Hint.SHOULDER, "shoulder shldr schulter epaule hombro ombro spalla plecho 肩"),
    (Hint.HIP, "hip pelvis huefte hufte hueft hanche cadera anca"),
    (Hint.FORELEG, "foreleg"),
    (Hint.ARM, "arm bras brazo braco braccio ruka 腕"),
    (Hint.LEG, "leg hindleg bein jambe pierna perna gamba pata noga 足"),
    (Role.NECK, "neck cervical hals nacken cou cuello pescoco collo sheya 首"),
    (Role.FACE, "face facial"),
    (Role.HEAD, "head skull crown kopf tete cabeza cabeca testa golova 頭"),
    (Role.HIPS, "hips lowerbody becken bassin quadril bacino taz 下半身 腰"),
    (Role.SPINE, "spine chest torso abdomen waist thorax ribcage lumbar vertebra vertebrae"),
    (Role.SPINE, "backbone lowerback upperbody brust wirbel ruecken colonne torse columna espalda"),
    (Role.SPINE, "pecho coluna peito cintura schiena addome petto spina 上半身"),
    (Role.SOFT, "breast belly stomach tummy bauch ventre 胸"),
    (Role.ROOT, "root master cog trajectory wurzel racine raiz 全ての親 センター グルーブ"),
    (Role.SPINE, "body back"),
)
ORDERED = [(word, meaning) for meaning, words in _MEANINGS for word in words.split()]
# Each word's precedence, which is also its index in `ORDERED`.
RANKS = {word: rank for rank, (word, _) in enumerate(ORDERED)}

SIDES = frozenset({"l", "r", "lf", "rt", "left", "right", "links", "rechts", "左", "右"})
FRONT = frozenset({"front", "fore", "vorne", "vorder"})
ALL_CONTROLS = CONTROLS | {"controller", "goal", "effector", "fk", "pv", "footsteps", "lookat"}
LOWER = frozenset({"lower", "low", "lo", "lwr", "bottom", "bot", "btm", "b", "down", "unten", "下"})
