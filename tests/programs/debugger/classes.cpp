namespace zoo {
struct Animal {
    static const int kingdom = -2;
    int legs;
    explicit Animal(int legs) : legs(legs) {}
    virtual int speed() const { return legs; }
};

template <typename Cargo, unsigned char Count = 2> class Mule : public virtual Animal {
    Cargo load[Count] = {};

public:
    Mule() : Animal(4) {}
    int speed() const override {
        return legs * 10 + Count;
    }
};
} // namespace zoo

int main() {
    zoo::Mule<short, 2> mule;
    zoo::Animal &animal = mule;
    return animal.speed() != 42;
}
